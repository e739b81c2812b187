import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
function e(r,t){return typeof r=="string"?t.redact(r):Array.isArray(r)?r.map(n=>e(n,t)):typeof r!="object"||r===null?r:Object.fromEntries(Object.entries(r).map(([n,o])=>[t.redact(n),e(o,t)]))}export{e as a};
