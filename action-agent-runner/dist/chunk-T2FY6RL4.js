import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{realpathSync as r}from"node:fs";function e(t,n){return n===t||n.startsWith(t==="/"?t:`${t}/`)}function a(t){try{return r.native(t)}catch{return}}export{e as a,a as b};
