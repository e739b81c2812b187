import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{a,b}from"./chunk-F52P6QEU.js";import"./chunk-R6NKTBEE.js";import"./chunk-A3KSRDYM.js";import"./chunk-6S4VYHZD.js";import"./chunk-AVU36IHG.js";import"./chunk-5YRTR5GO.js";import"./chunk-RXSAIKDE.js";import"./chunk-7BP25NV5.js";export{a as createClient,b as repoParams};
