import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{e as t}from"./chunk-EWNP7JKH.js";import{e as n}from"./chunk-7BP25NV5.js";var r=n(t(),1);function i(e){return e.toLowerCase().replace(/^\[|\]$|\.+$/g,"")}export{i as a};
