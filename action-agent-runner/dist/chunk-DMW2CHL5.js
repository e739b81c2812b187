import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{a as f}from"./chunk-WG36RLF5.js";import{g as y}from"./chunk-V4GFUZLP.js";import{a as w}from"./chunk-VBMUSRMR.js";import{a as p,b as m,d as b,e as $,f as d}from"./chunk-ELP72743.js";var M=/^(?:[a-z\d_-]+(?:\.[a-z\d_-]+)*|[a-f\d:]*:[a-f\d]*:[a-f\d:]*)$/;function T(t){return t.filter(({host:s,rule:r})=>r===w&&M.test(s)).map(({host:s,port:r})=>`@id("read_${s}_${r}")
permit (principal, action in [Box::Action::"net:connect", Box::Action::"http:request"], resource)
when { context.input.host == "${s}" && context.input.port == ${r} }
unless { context.input has method && !["GET", "HEAD"].contains(context.input.method) };`).join(`

`)||null}var U=6e4,g={applied:"\u2705",previewed:"\u{1F440}",held:"\u23F8\uFE0F",refused:"\u{1F6AB}",failed:"\u274C"},P={applied:"Pushed",previewed:"Would push",held:"Held for approval:",refused:"Refused to push",failed:"Failed to push"};function C(t,n){for(let e=1;;e*=.7){let s={message:U*e,items:Math.ceil(200*e),line:200+1800*e},r=N(t,n,s).filter(Boolean).join(`

`);if(r.length<=n.room||s.message<1)return r}}function N(t,n,e){let{push:s,writes:r,problems:c,notices:a}=t,o=i=>b(d(i,Math.floor(e.line))),h=(i,u,R=e.items)=>{let _=i.length-R;return[...i.slice(0,R).map(u),..._>0?[`And ${_} more.`]:[]].map(A=>`- ${A}`)},l=h(s?.commits??[],({id:i,subject:u})=>`${i.slice(0,8)} ${o(u)}`,10),S=r.toSorted((i,u)=>Number(f(i))-Number(f(u))),x=[...h(c,i=>`${g.failed} ${o(i)}`),...s?[`- ${E(s,o)}`,...l.map(i=>`  ${i}`)]:[],...h(r.length>e.items?S:r,i=>H(i,o))],v=n.previews?r.filter(({status:i,preview:u})=>i!=="applied"&&u):[],k=t.refused_hosts.slice(0,e.items).map(i=>({...i,host:d(i.host,255)}));return[`### ${j(t)}`,x.join(`
`),s?.patch?L(s.patch,e.message/3):"",...v.slice(0,e.items).map(({summary:i,preview:u})=>$(d(i,200),u.length>e.message*2?"Too long to show here.":u)),O(k,o),h(a,i=>`\u2139\uFE0F ${o(i)}`,Math.min(e.items,20)).join(`
`),B(t.usage,n.runUrl),I(t.message,n,Math.ceil(e.message))]}function j({agent:t,outcome:n,message:e,delivered:s,push:r,writes:c,problems:a}){let o=t?`${p(t)} agent`:"run",h=[...r?[r]:[],...c].filter(l=>!f(l));switch(n){case"not_run":return"Nothing was run";case"limit_reached":return`\u26A0\uFE0F Unfinished: the ${o} reached a limit`;case"failed":return e||r?`\u274C Unfinished: the ${o} stopped early`:"\u274C Unfinished: nothing was delivered";default:return s?n==="handed_off"?`\u{1F4AC} The ${o} has handed over to you`:`\u2705 The ${o} finished`:a.length===0&&h.length>0&&h.every(({status:l})=>l==="held")?`\u23F8\uFE0F The ${o} is waiting for approval`:`\u274C The ${o} finished, but not everything was delivered`}}function E({status:t,branch:n,commits:e,reason:s},r){let c=e.length===0?"the commits":e.length===1?"1 commit":`${e.length} commits`;return`${g[t]} ${P[t]} ${c} to ${p(n)}.${s?` ${r(s)}`:""}`}function H({status:t,summary:n,reason:e,url:s,created:r},c){let a=s?`[${c(n)}](${s})`:c(n),o=t==="applied"?"":` (${t})`;return`${g[t]} ${a}${r?` \u2192 #${r}`:""}${o}${e?`: ${c(e)}`:""}`}function L({commands:t,text:n},e=1/0){let s=n&&n.length<=e?`

${$("The patch",m(n,"diff"))}`:"";return`The patch is kept. To apply it, run this on the branch that should have it:

${m(t,"sh")}${s}`}function O(t,n){if(t.length===0)return"";let e=t.map(({host:c,port:a,rule:o})=>`- ${p(`${c}:${a}`)}, by ${n(o)}`),s=T(t),r=s?`

If the agent should reach them, add this to \`${y}\`:

${m(s,"cedar")}`:"";return`**Refused hosts**

${e.join(`
`)}${r}`}function B(t,n){return`<sub>${[...t.turns>0?F(t):[],`[run](${n})`].join(" \xB7 ")}</sub>`}function F(t){let n=s=>Math.round(s).toLocaleString("en-US"),e=Math.round(t.seconds);return[`${n(t.turns)} ${t.turns===1?"turn":"turns"}`,`${n(t.input_tokens)} tokens in, ${n(t.output_tokens)} out`,`${n(t.cache_read_tokens)} read from the cache, ${n(t.cache_write_tokens)} written to it`,e<60?`${e} s`:`${Math.floor(e/60)} min ${e%60} s`,...t.cost_usd===null?[]:[`$${t.cost_usd.toFixed(2)}`]]}function I(t,{sanitise:n},e){return t.trim()?`---

${n(d(t,e))}`:""}function K(t){let{outcome:n,problems:e,push:s,writes:r}=t,c=[...s?[{...s,summary:`Push to ${s.branch}`}]:[],...r];return["Not everything was delivered.",...[...n==="limit_reached"?["The agent reached a limit, so its work is unfinished."]:[],...n==="failed"&&e.length===0?["The agent stopped early, so its work is unfinished."]:[],...e,...c.flatMap(({summary:o,status:h,reason:l})=>l?`${o} (${h}): ${l}`:[])].slice(0,20).map(o=>d(o,2e3))].join(`
`)}export{C as a,j as b,L as c,K as d};
