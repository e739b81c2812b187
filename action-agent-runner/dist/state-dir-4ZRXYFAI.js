import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{a}from"./chunk-IVL6NTWU.js";import"./chunk-FOMJSNOW.js";import"./chunk-7BP25NV5.js";export{a as makeStateDir};
