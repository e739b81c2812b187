import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{fileURLToPath as o}from"node:url";function t(e){let s=`./${e}`;return o(new URL(s,import.meta.url))}export{t as a};
