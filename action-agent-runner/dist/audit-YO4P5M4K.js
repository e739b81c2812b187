import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{a}from"./chunk-QUV65QS5.js";import"./chunk-QSFA5JVY.js";import"./chunk-VBMUSRMR.js";import"./chunk-ELP72743.js";import"./chunk-ZRWZAMY4.js";import"./chunk-7PVUA4P5.js";import"./chunk-XFJY3RT4.js";import"./chunk-RXSAIKDE.js";import"./chunk-7BP25NV5.js";export{a as renderAudit};
