import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{a,b}from"./chunk-X2Q2MO3W.js";import"./chunk-RXSAIKDE.js";import"./chunk-7BP25NV5.js";export{b as isInPeriod,a as parsePeriod};
