#!/usr/bin/env node
import{createRequire as __createRequire}from'node:module';const require=__createRequire(import.meta.url);
var e="24.5.0";process.versions.node.localeCompare(e,"en",{numeric:!0})<0?(console.error(`strands-command needs Node ${e} or later, and this is ${process.versions.node}.`),process.exitCode=2):await import("./program-RBRZ4QMB.js");
