import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
function t(e){return/claude-[a-z]+-(4-[6-9]|[5-9])(?!\d)/.test(e)?{thinking:{type:"adaptive"}}:void 0}export{t as a};
