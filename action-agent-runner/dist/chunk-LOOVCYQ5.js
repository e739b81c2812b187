import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
function e(s){return/^https?:\/\//i.test(s)&&URL.canParse(s)}export{e as a};
