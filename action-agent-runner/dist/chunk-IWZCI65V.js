import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{execFile as r}from"node:child_process";import{promisify as o}from"node:util";async function t(i){await o(r)("/bin/chmod",["-R","u+rwX",i]).catch(()=>{}),await o(r)("/bin/rm",["-rf",i])}export{t as a};
