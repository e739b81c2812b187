import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{a,b,c,d}from"./chunk-XAEIUHM3.js";import"./chunk-P7GNXNVO.js";import"./chunk-RXSAIKDE.js";import"./chunk-7BP25NV5.js";export{a as ISOLATION,b as cannotStart,c as findBubblewrap,d as prepareBubblewrap};
