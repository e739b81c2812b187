import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
async function n(t,r){let i=r.GH_REPO||await t.run(["config","--get","remote.origin.url"]).catch(()=>"");return/(?:^|[:/])(\w[\w.-]*\/[\w.-]+?)(?:\.git)?\/?$/.exec(i)?.[1]}export{n as a};
