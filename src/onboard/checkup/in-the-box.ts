import type { Row } from '../../formats/checkup.ts';
import type { AgentTask } from '../../formats/task.ts';
import type { Site } from '../../run/site.ts';
import { type Diagnosis, ok, problem, rowsOf, unchecked, warning } from '../diagnosis.ts';
import { TOOLCHAINS } from '../init/toolchains.ts';

// The script that takes the agent's place.

const LIMITS = { timeoutMs: 45_000, maxOutputBytes: 4000, mergeOutput: true };
const SHOWN_LINES = 4;
const PROBE = 'strands-doctor-probe.txt';

/** A repository may have replaced any built-in rule, so the refusal is by one of our own. */
const PROBE_RULE = `@id("doctor") @description("This is the test.")
forbid (principal, action == Box::Action::"fs:write", resource)
when { context.input has repo_path && context.input.repo_path == "${PROBE}" };`;

const VERSION_COMMANDS: Record<string, string> = {
  python: 'python3 --version',
  go: 'go version',
  rust: 'cargo --version',
  java: 'env -u JAVA_TOOL_OPTIONS java -version',
};

/** Each asks the toolchain's registry about one well-known package, and installs nothing. */
const LOOK_UPS: Record<string, string> = {
  node: 'npm view semver version --fetch-retries=0',
  python: 'python3 -m pip index versions pip --retries=0',
  go: 'cd /tmp && go list -m golang.org/x/text@latest',
  rust: 'curl --silent --show-error --fail https://index.crates.io/config.json',
  java: 'curl --silent --show-error --fail https://repo.maven.apache.org/maven2/junit/junit/maven-metadata.xml',
  ruby: 'curl --silent --show-error --fail https://rubygems.org/api/v1/versions/rake/latest.json',
};

export function withProbeRule(task: AgentTask): AgentTask {
  return { ...task, org_policy: `${task.org_policy}\n${PROBE_RULE}` };
}

/** `site` must have been opened `withProbeRule`. */
export async function checkInTheBox(site: Site, signal: AbortSignal): Promise<Row[]> {
  const bash = async (command: string) => {
    const result = await site.box.run({ argv: ['bash', '-c', command], admitted: true }, { ...LIMITS, signal });
    const start = result.stdout.trim().split('\n', SHOWN_LINES).join('\n');
    const said = result.timedOut ? 'It did not end in time.' : (result.refusals[0] ?? start);
    return { ...result, said };
  };

  const working: string[] = [];

  const refusal = async () => {
    const { status, refusals, said } = await bash(`: > ${PROBE}`);
    const names = await site.box.list(site.places.workspace);
    if (refusals.length > 0 && names?.includes(PROBE) === false)
      return [ok('It starts around a checkout, and refused a write that the policy forbids.')];
    return [
      problem(`A write that it must refuse ended with status ${status}. See "Requirements" in docs/box.md. ${said}`),
    ];
  };

  const setup = async () => {
    const { problems, mcp, policy, config } = site;
    const faults = [...[...problems, ...mcp.notices].map(problem), ...policy.warnings.map(warning)];
    const counts = `Setup commands: ${config.setup.length}. MCP tools: ${mcp.tools.length}.`;
    return faults.length > 0 ? faults : [ok(`The policy and box.toml load. ${counts}`)];
  };

  const toolchains = async () => {
    const names = (await site.box.list(site.places.workspace)) ?? [];
    const used = TOOLCHAINS.filter(({ markers }) => markers.some((marker) => names.includes(marker))).map(
      ({ name }) => name,
    );
    const diagnoses: Diagnosis[] = [];
    for (const name of used) {
      const { status, stdout, said } = await bash(VERSION_COMMANDS[name] ?? `${name} --version`);
      if (status === 0) working.push(name);
      diagnoses.push(
        status === 0
          ? ok(`${name} ${/\d+\.\d+[\w.]*|\d+/.exec(stdout)?.[0] ?? ''} runs in the box.`)
          : problem(`The project needs ${name}. Set it up in a step before the runner. In the box: ${said}`),
      );
    }
    return diagnoses.length > 0 ? diagnoses : [unchecked("No file at the repository's root names a toolchain.")];
  };

  const registries = async () => {
    const diagnoses: Diagnosis[] = [];
    for (const name of working) {
      const command = LOOK_UPS[name];
      if (!command) continue;
      const { status, stdout, said } = await bash(command);
      // A company's registry need not hold public packages.
      const answered = status === 0 || /\bE404\b/.test(stdout);
      const fix = "Check the runner's registry settings and its route there, or permit the host in the policy.";
      if (/No module named pip/.test(stdout)) diagnoses.push(unchecked('This Python has no pip to ask with.'));
      else
        diagnoses.push(
          answered
            ? ok(`That of ${name} answers in the box.`)
            : problem(`That of ${name} does not answer. ${fix} ${said}`),
        );
    }
    return diagnoses.length > 0 ? diagnoses : [unchecked('It takes a toolchain that runs.')];
  };

  // One at a time, since a refusal is charged to every command that is running.
  return [
    ...(await rowsOf('box', refusal)),
    ...(await rowsOf('setup', setup)),
    ...(await rowsOf('toolchains', toolchains)),
    ...(await rowsOf('registry', registries)),
  ];
}
