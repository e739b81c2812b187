import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{c}from"./chunk-XWT7YNB4.js";function o(n){return(n.match(/`+/g)??[]).reduce((t,r)=>Math.max(t,r.length),0)}function s(n){return n.replace(/[\r\n]+/g," ")}function $(n){let t="`".repeat(o(n)+1),r=s(n)||" ",e=/^[` ]|[` ]$/.test(r)&&r.trim()?" ":"";return`${t}${e}${r}${e}${t}`}function a(n,t=""){let r="`".repeat(Math.max(3,o(n)+1));return`${r}${t}
${n}${n.endsWith(`
`)?"":`
`}${r}`}var i="&#8203;";function d(n){let t=s(n).trim().replace(/[\\`*_~[\]<>&|$]|^[#+=-]|(?<=^\d{1,9})[.)](?= |$)/g,"\\$&").replace(/@(?=[a-z\d])|#(?=\d)|\bGH-(?=\d)|:(?=\/\/)|\bwww(?=\.)/gi,`$&${i}`);return t.endsWith("\\")?t+i:t}function p(n,t){return`<details><summary>${s(n).replace(/[&<>]|[@#](?=\w)/g,e=>{let u=`&#${e.charCodeAt(0)};`;return"@#".includes(e)?`${e}${i}`:u})}</summary>

${t}

</details>`}function l(n,t){return n.length<=t?n:`${n.slice(0,c(n,t-1)).replace(/[\ud800-\udbff]$/,"")}\u2026`}export{$ as a,a as b,i as c,d,p as e,l as f};
