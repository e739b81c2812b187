import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{a,b}from"./chunk-WOMI7XKJ.js";import"./chunk-WG36RLF5.js";import"./chunk-ZRWZAMY4.js";import"./chunk-7PVUA4P5.js";import"./chunk-XFJY3RT4.js";import"./chunk-7BP25NV5.js";export{a as jsonOf,b as jsonOfError};
