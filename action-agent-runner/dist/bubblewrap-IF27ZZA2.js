import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{h as a,i as b,j as c,k as d}from"./chunk-TWCXNKUV.js";import"./chunk-T2FY6RL4.js";import"./chunk-RXSAIKDE.js";import"./chunk-7BP25NV5.js";export{a as ISOLATION,b as cannotStart,c as findBubblewrap,d as prepareBubblewrap};
