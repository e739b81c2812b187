import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{a}from"./chunk-S35MK6GO.js";import"./chunk-IWZCI65V.js";import"./chunk-7BP25NV5.js";export{a as makeStateDir};
