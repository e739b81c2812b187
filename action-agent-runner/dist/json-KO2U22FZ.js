import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{a,b}from"./chunk-4KKHUQ44.js";import"./chunk-3H62XVNG.js";import"./chunk-EZIYIFLB.js";import"./chunk-C62ZC26E.js";import"./chunk-UIAC6O33.js";import"./chunk-5XDHUJIJ.js";import"./chunk-7BP25NV5.js";export{a as jsonOf,b as jsonOfError};
