import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{b as a,c as b,d as c,e as d}from"./chunk-6S4VYHZD.js";import"./chunk-AVU36IHG.js";import"./chunk-5YRTR5GO.js";import"./chunk-RXSAIKDE.js";import"./chunk-7BP25NV5.js";export{c as agentFor,d as fetchOutside,b as proxyFor,a as useNetworkOf};
