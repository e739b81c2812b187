import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{execFile as e}from"node:child_process";import{rm as o}from"node:fs/promises";import{promisify as i}from"node:util";async function a(r){await i(e)("/bin/chmod",["-R","u+rwX",r]).catch(()=>{}),await o(r,{recursive:!0,force:!0})}export{a};
