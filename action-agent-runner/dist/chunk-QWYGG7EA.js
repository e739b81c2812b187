import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
var n=class extends Error{name="ToolFailure";output;constructor(o){super(r(o).map(e).join(`
`)),this.output=o}};function r(t){return typeof t=="string"?[t]:t}function e(t){return typeof t=="string"?t:t.text}function s(t,o){return typeof t=="string"?o:{...t,text:o}}export{n as a,r as b,e as c,s as d};
