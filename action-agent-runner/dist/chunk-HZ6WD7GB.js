import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{a as u}from"./chunk-EKHQAK4H.js";import{a,c as d}from"./chunk-RXSAIKDE.js";import{createHash as l}from"node:crypto";import{mkdir as m,readFile as f,writeFile as w}from"node:fs/promises";import{dirname as k,join as o}from"node:path";function $(e,r){return r==="kept"?`kept ${e}: it has been edited. For a new one, move it away and run init again.`:`${r} ${e}`}async function b(e){return(await f(o(u("workflows"),e),"utf8")).replaceAll(`\r
`,`
`)}async function h(e,r,t){let n=(await e.read(r))?.replaceAll(`\r
`,`
`);return n===i(t)?"unchanged":n!==void 0&&c(n)?"kept":(await s(e,r,i(t),n===void 0?"wx":"w"),n===void 0?"wrote":"updated")}async function P(e,r,t){let n=await e.read(r);return n!==null?n===t?"unchanged":"kept":(await s(e,r,t,"wx"),"wrote")}function T(e,r,t){return s(e,r,t,"w")}function c(e){return e.replaceAll(`\r
`,`
`)!==i(g(e))}function A(e,r){return c(e)?r:r.replace(/^.*/,i(g(r)).split(`
`,1).join(""))}function g(e){return e.slice(e.indexOf(`
`)+1).replaceAll(`\r
`,`
`)}function i(e){return`# Written by strands-command init (${l("sha256").update(e).digest("hex").slice(0,12)}). Once you edit it, init leaves it alone.
${e}`}async function s({root:e},r,t,n){try{await m(k(o(e,r)),{recursive:!0}),await w(o(e,r),t,{flag:n})}catch(p){throw new a(`${r} cannot be written: ${d(p)}`)}}export{$ as a,b,h as c,P as d,T as e,c as f,A as g};
