import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
import{a,b,c,d,e,f,g}from"./chunk-HDWCDQRV.js";import"./chunk-HQHBHBTT.js";import"./chunk-FEB7DMWZ.js";import"./chunk-X3LIGVOF.js";import"./chunk-7BP25NV5.js";export{f as ENV_ACCOUNT_ID,e as ENV_CREDENTIAL_SCOPE,d as ENV_EXPIRATION,a as ENV_KEY,b as ENV_SECRET,c as ENV_SESSION,g as fromEnv};
