import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{a,b}from"./chunk-R5IPBQOK.js";import"./chunk-XWT7YNB4.js";import"./chunk-ESRBVVUK.js";import"./chunk-7BP25NV5.js";export{a as REDACTED,b as Secrets};
