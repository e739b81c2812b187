import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{d as t}from"./chunk-3H62XVNG.js";function a(n,{prompt:o,toolCalls:l,records:r}){let s=n.push?.status==="applied"?n.push.branch:null,e=n.message||n.problems.join(`
`);return JSON.stringify({...n,message:e,prompt:o,branch:s,tool_calls:l,records:r},null,2)}function i(n){return a(t(null,{problem:n}),{prompt:"",toolCalls:[],records:null})}export{a,i as b};
