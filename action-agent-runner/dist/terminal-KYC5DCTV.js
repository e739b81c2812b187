import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{a,b}from"./chunk-AB3Q7KBD.js";import"./chunk-UI5R3SQE.js";import"./chunk-7BP25NV5.js";export{a as printer,b as watcher};
