import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{b as c}from"./chunk-7BP25NV5.js";import*as o from"child_process";import*as s from"util";var r,i=c(()=>{r=s.promisify(o.exec)});export{r as a,i as b};
