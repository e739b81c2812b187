import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
function r(){let n=new AbortController;for(let o of["SIGINT","SIGTERM"])process.once(o,()=>n.abort(new Error("The run was cancelled.")));return n.signal}export{r as a};
