import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{k as a,l as b,m as c,n as d,o as e}from"./chunk-WGQJDE3A.js";import"./chunk-6JX2W26J.js";import"./chunk-5P6Y3BL7.js";import"./chunk-7BP25NV5.js";export{d as fetchBranches,c as fetchOnly,a as isDenied,e as pushRef,b as repositoryName};
