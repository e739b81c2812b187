import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{a as t}from"./chunk-IWZCI65V.js";import{mkdtemp as o,realpath as m}from"node:fs/promises";import{tmpdir as a}from"node:os";import{join as i}from"node:path";async function c(){let r=await m(await o(i(a(),"strands-")));return{path:r,[Symbol.asyncDispose]:()=>t(r)}}export{c as a};
