import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{a}from"./chunk-CZKELCO6.js";import"./chunk-7RICCH6T.js";import"./chunk-TWCXNKUV.js";import"./chunk-T2FY6RL4.js";import"./chunk-DHQ2MGRY.js";import"./chunk-FOMJSNOW.js";import"./chunk-VBMUSRMR.js";import"./chunk-RXSAIKDE.js";import"./chunk-7BP25NV5.js";export{a as startBox};
