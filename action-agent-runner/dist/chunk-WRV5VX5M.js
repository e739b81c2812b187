import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{a as g}from"./chunk-3H62XVNG.js";import{a as M,b as E,c as b,e as v}from"./chunk-OEWVXNWK.js";import{b as S}from"./chunk-PW4OZIPG.js";import{i as x}from"./chunk-K5YIMUVM.js";import{c as T}from"./chunk-Y5XVYART.js";import{a as f,b as p,d as y,e as $,f as d}from"./chunk-JWFXAOSN.js";import{g as k}from"./chunk-EZIYIFLB.js";var D=t=>f(d(t,160));function P(t,e,n){if(!t)return`### \u26A0\uFE0F Evidence: ${v}

No check was run on ${e.slice(0,8)}. A run that is not cancelled runs those that \`check\` names in \`${S}\`.`;let{mark:s,text:o}=M(t),c=`### ${s} Evidence: ${o}`,u=`<sub>Run by strands-command on a fresh checkout of ${t.commit.slice(0,8)}. The model did not write this.</sub>`,r=E(t,D).map(h=>`- ${h.mark} ${h.text}`).join(`
`),a=$("Output",U(t,Math.min(n/2,8e3)));return[[c,r,a,u],[c,r,u]].map(h=>h.join(`

`)).find(({length:h})=>h<=n)??`${c}

${u}`}function O(t,e){let n=Math.min(e,24e3)/4,s=t.added_files.map(({path:r,text:a})=>$(d(r,120),p(d(a,Math.floor(n/t.added_files.length))))),o=`<sub>Run by strands-command on a fresh checkout of ${t.commit.slice(0,8)}. The agent wrote the commands${s.length>0?" and these files":""}, and not the output.</sub>`,c="### Evidence: the reproduction fails in a fresh box",u=[c,...s,U(t,n*2),o].join(`

`);return u.length<=e?u:`${c}

${o}`}function U({checks:t},e){let n=b(t.filter(({result:u})=>u!=="passed")),s=Math.max(Math.floor(Math.min(e/t.length/2,600)),2),o=Math.max(Math.floor(e/2/n.length),2),c=b(t).map(({commands:u,output:r})=>{let a=n.some(h=>h.output===r),m=a?A(r,o>>1,o>>1):A(r,0,s);return[...u.map(h=>`$ ${d(h,a?o:s)}`),m].join(`
`).trimEnd()});return p(c.join(`

`))}function A(t,e,n){return t.length<=e+n?t:`${t.slice(0,e)}
[\u2026]
${t.slice(-n)}`.trimStart().toWellFormed()}var L=/^(?:[a-z\d_-]+(?:\.[a-z\d_-]+)*|[a-f\d:]*:[a-f\d]*:[a-f\d:]*)$/,j=new Map([[T,"read"],["untrusted_network","keep_reading"]]),G=["clients2.google.com","redirector.gvt1.com","update.googleapis.com"],K=`// With @after_untrusted, a stranger's text can make the agent send what it has read to this host.
// Without it, the host closes at the first page or stranger's comment that the agent reads.`;function B(t){let n=t.filter(({host:s,rule:o})=>j.has(o)&&L.test(s)&&!G.includes(s)).map(({host:s,port:o,rule:c})=>`@id("${j.get(c)}_${s}_${o}")
@after_untrusted
permit (principal, action in [Box::Action::"net:connect", Box::Action::"http:request"], resource)
when { context.input.host == "${s}" && context.input.port == ${o} }
unless { context.input has method && !["GET", "HEAD"].contains(context.input.method) };`);return n.length>0?`${K}
${n.join(`

`)}`:null}var X=6e4,_={applied:"\u2705",previewed:"\u{1F440}",held:"\u23F8\uFE0F",refused:"\u{1F6AB}",failed:"\u274C"},q={applied:"Pushed",previewed:"Would push",held:"Held for approval:",refused:"Refused to push",failed:"Failed to push"};function pt(t,e){for(let n=1;;n*=.7){let s={message:X*n,items:Math.ceil(200*n),line:200+1800*n},o=z(t,e,s).filter(Boolean).join(`

`);if(o.length<=e.room||s.message<1)return o}}function z(t,e,n){let{push:s,writes:o,problems:c,notices:u}=t,r=i=>y(d(i,Math.floor(n.line))),a=(i,l,R=n.items)=>{let w=i.length-R;return[...i.slice(0,R).map(l),...w>0?[`And ${w} more.`]:[]].map(W=>`- ${W}`)},m=a(s?.commits??[],({id:i,subject:l})=>`${i.slice(0,8)} ${r(l)}`,10),h=o.toSorted((i,l)=>Number(g(i))-Number(g(l))),F=[...a(c,i=>`${_.failed} ${r(i)}`),...s?[`- ${Y(s,r)}`,...m.map(i=>`  ${i}`)]:[],...a(o.length>n.items?h:o,i=>J(i,r))],H=e.previews?o.filter(({status:i,preview:l})=>i!=="applied"&&l):[],N=t.refused_hosts.slice(0,n.items).map(i=>({...i,host:d(i.host,255)}));return[`### ${C(t)}`,F.join(`
`),V(t,Math.floor(n.message/5)),s?.patch?I(s.patch,n.message/3):"",...t.kept.map(i=>I(i,n.message/6,`Kept as a patch: ${r(i.what)}.`)),...H.slice(0,n.items).map(({summary:i,preview:l})=>$(d(i,200),l.length>n.message*2?"Too long to show here.":l)),Q(N,r),a(u,i=>`\u2139\uFE0F ${r(i)}`,Math.min(n.items,20)).join(`
`),Z(t.usage,e.runUrl),nt(t.message,e,Math.ceil(n.message))]}function C({agent:t,outcome:e,message:n,delivered:s,push:o,evidence:c,writes:u,problems:r}){let a=t?`${f(t)} agent`:"run",m=[...o?[o]:[],...u].filter(h=>!g(h));switch(e){case"not_run":return"Nothing was run";case"limit_reached":return`\u26A0\uFE0F Unfinished: the ${a} reached a limit`;case"failed":return n||o?`\u274C Unfinished: the ${a} stopped early`:"\u274C Unfinished: nothing was delivered";default:return s&&o&&k(c)?`\u26A0\uFE0F The ${a} finished, but a check fails`:s?e==="handed_off"?`\u{1F4AC} The ${a} has handed over to you`:`\u2705 The ${a} finished`:r.length===0&&m.length>0&&m.every(({status:h})=>h==="held")?`\u23F8\uFE0F The ${a} is waiting for approval`:`\u274C The ${a} finished, but not everything was delivered`}}function V({push:t,evidence:e},n){let s=t?t.commits.at(-1)?.id:e?.commit;return e?.of==="reproduction"?`#${O(e,n)}`:s?`#${P(e,s,n)}`:""}function Y({status:t,branch:e,commits:n,signed:s,reason:o,compare_url:c},u){let r=c?` It has no pull request: [open one](${c}).`:"",a=n.length===0?"the commits":n.length===1?"1 commit":`${n.length} commits`;return`${_[t]} ${q[t]} ${a} to ${f(e)}${s?", signed by GitHub":""}.${o?` ${u(o)}`:""}${r}`}function J({status:t,summary:e,reason:n,url:s,created:o},c){let u=s?`[${c(e)}](${s})`:c(e),r=t==="applied"?"":` (${t})`;return`${_[t]} ${u}${o?` \u2192 #${o}`:""}${r}${n?`: ${c(n)}`:""}`}function I({commands:t,text:e},n=1/0,s="The patch is kept."){let o=e&&e.length<=n?`

${$("The patch",p(e,"diff"))}`:"";return`${s} To apply it, run this on the branch that should have it:

${p(t,"sh")}${o}`}function Q(t,e){if(t.length===0)return"";let n=t.map(({host:c,port:u,rule:r})=>`- ${f(`${c}:${u}`)}, by ${e(r)}`),s=B(t),o=s?`

If the agent should reach them, add this to \`${x}\`:

${p(s,"cedar")}`:"";return`**Refused hosts**

${n.join(`
`)}${o}`}function Z(t,e){return`<sub>${[...t.turns>0?tt(t):[],`[run](${e})`].join(" \xB7 ")}</sub>`}function tt(t){let e=s=>Math.round(s).toLocaleString("en-US"),n=Math.round(t.seconds);return[`${e(t.turns)} ${t.turns===1?"turn":"turns"}`,`${e(t.input_tokens)} tokens in, ${e(t.output_tokens)} out`,`${e(t.cache_read_tokens)} read from the cache, ${e(t.cache_write_tokens)} written to it`,n<60?`${n} s`:`${Math.floor(n/60)} min ${n%60} s`,...t.cost_usd===null?[]:[`$${t.cost_usd.toFixed(2)}`]]}function nt(t,{sanitise:e},n){return t.trim()?`---

${e(d(t,n))}`:""}function ft(t){let{outcome:e,problems:n,push:s,writes:o}=t,c=[...s?[{...s,summary:`Push to ${s.branch}`}]:[],...o];return["Not everything was delivered.",...[...e==="not_run"?[t.message]:[],...e==="limit_reached"?["The agent reached a limit, so its work is unfinished."]:[],...e==="failed"&&n.length===0?["The agent stopped early, so its work is unfinished."]:[],...n,...c.flatMap(({summary:r,status:a,reason:m})=>m?`${r} (${a}): ${m}`:[])].slice(0,20).map(r=>d(r,2e3))].join(`
`)}export{P as a,O as b,X as c,pt as d,C as e,I as f,ft as g};
