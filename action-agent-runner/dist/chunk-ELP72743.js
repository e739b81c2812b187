import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
function c(n){return(n.match(/`+/g)??[]).reduce((t,e)=>Math.max(t,e.length),0)}function s(n){return n.replace(/[\r\n]+/g," ")}function u(n){let t="`".repeat(c(n)+1),e=s(n)||" ",r=/^[` ]|[` ]$/.test(e)&&e.trim()?" ":"";return`${t}${r}${e}${r}${t}`}function g(n,t=""){let e="`".repeat(Math.max(3,c(n)+1));return`${e}${t}
${n}${n.endsWith(`
`)?"":`
`}${e}`}var i="&#8203;";function $(n){let t=s(n).trim().replace(/[\\`*_~[\]<>&|$]|^[#+=-]|(?<=^\d{1,9})[.)](?= |$)/g,"\\$&").replace(/@(?=[a-z\d])|#(?=\d)|\bGH-(?=\d)|:(?=\/\/)|\bwww(?=\.)/gi,`$&${i}`);return t.endsWith("\\")?t+i:t}function a(n,t){return`<details><summary>${s(n).replace(/[&<>]|[@#](?=\w)/g,r=>{let o=`&#${r.charCodeAt(0)};`;return"@#".includes(r)?`${r}${i}`:o})}</summary>

${t}

</details>`}function d(n,t){return n.length<=t?n:`${n.slice(0,t-1).replace(/[\ud800-\udbff]$/,"")}\u2026`}export{u as a,g as b,i as c,$ as d,a as e,d as f};
