import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{a,b,c,d,e,f}from"./chunk-6JX2W26J.js";import"./chunk-5P6Y3BL7.js";import"./chunk-7BP25NV5.js";export{d as Git,a as GitError,c as LITERAL_PATHS,b as TooMuchOutput,f as asLines,e as bounded};
