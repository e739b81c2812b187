import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{a,b}from"./chunk-G7V5PHPC.js";import"./chunk-JUOYBRD4.js";import"./chunk-7BP25NV5.js";export{a as REDACTED,b as Secrets};
