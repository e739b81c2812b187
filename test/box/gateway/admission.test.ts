import { expect, test } from 'vitest';
import { isPrivate } from '../../../src/box/gateway/admission.ts';
import { permitHost, registriesAt, testGateway } from '../../support/gateway.ts';
import { PERMIT_ALL } from '../../support/policy.ts';
import { webServer } from '../../support/web.ts';

const permitWhen = (condition) =>
  `@id("broad") permit (principal, action in [Box::Action::"net:connect", Box::Action::"http:request"], resource)
   when { ${condition} };`;

test('a connection is decided on its name, then on its address, and then each request is', async () => {
  const web = await webServer();
  const { curl, decisions, lookups } = await testGateway();

  expect(await curl(`${web.url}/a?key=1`)).toBe('hello');
  expect(lookups).toEqual(['api.test']);
  expect(decisions()).toEqual([
    `permit net:connect ${web.authority} named`,
    `permit net:connect ${web.authority} named`,
    `permit http:request ${web.authority}/a named`,
  ]);
});

test('a host that is refused by name is never looked up', async () => {
  const web = await webServer(undefined, { host: 'other.test' });
  const { curl, lookups, refusals } = await testGateway();

  const output = await curl('-i', web.url);

  expect(output).toContain('403 Forbidden');
  expect(output).toContain('x-strands-box-egress: refused');
  expect(refusals).toEqual([
    `policy denied this operation on '${web.authority}' [default-deny]: No permit policy matched this request.`,
  ]);
  expect([lookups, web.connections]).toEqual([[], 0]);
});

test('one forbidden address among those of a permitted name ends the request', async () => {
  const web = await webServer();
  const forbid = `@id("not_two") forbid (principal, action == Box::Action::"net:connect", resource)
    when { context.input has ip4 && context.input.ip4 == "127.0.0.2" };`;
  const lookup = async () => ['127.0.0.1', '127.0.0.2'];
  const { curl, refusals } = await testGateway({ rules: permitHost('api.test') + forbid, lookup });

  await curl(web.url);

  expect(refusals).toEqual([`policy denied this operation on '${web.authority}' [policy: not_two].`]);
  expect(web.connections).toBe(0);
});

test('the address that was decided is the one dialled, whatever DNS says next', async () => {
  const web = await webServer((_request, response) => response.setHeader('connection', 'close').end('first '));
  const answers = [['127.0.0.1'], ['127.0.0.2']];
  const { curl, lookups } = await testGateway({ lookup: async () => answers.shift() });

  expect(await curl(web.url, web.url)).toBe('first first ');
  expect([lookups.length, web.connections]).toEqual([1, 2]);
});

test('a name is decided in lower case and without its final dot', async () => {
  const web = await webServer(undefined, { secure: false });
  const { curl } = await testGateway();

  expect(await curl(`http://API.Test.:${web.port}/`)).toBe('hello');
});

test.each([
  ['permits everything', PERMIT_ALL],
  ['permits its domain', permitWhen('context.input.host like "*.test"')],
  ['has a wildcard inside the name', permitWhen('context.input.host like "a*i.test"')],
  ['permits its port', permitWhen('context.input.port > 0')],
])('a name that resolves to loopback is refused when the rule only %s', async (_how, rules) => {
  const web = await webServer();
  const { curl, refusals, decisions } = await testGateway({ rules });

  await curl(web.url);

  expect(refusals[0]).toContain('its address 127.0.0.1 is private, and no rule names this host');
  expect(decisions().at(-1)).toBe(`deny net:connect ${web.authority} enforcement:private-address`);
  expect(web.connections).toBe(0);
});

test('a rule that names the host opens its private address, beside a rule that permits everything', async () => {
  const web = await webServer();
  const { curl } = await testGateway({ rules: PERMIT_ALL + permitHost('api.test') });

  expect(await curl(web.url)).toBe('hello');
});

test.each(['127.0.0.1', '2130706433', '0x7f.1', '[::ffff:127.0.0.1]'])(
  'the loopback address written as %s is refused under a rule that permits everything',
  async (spelling) => {
    const web = await webServer(undefined, { secure: false });
    const { curl } = await testGateway({ rules: PERMIT_ALL });

    const target = `http://${spelling}:${web.port}/`;
    expect(await curl('--request-target', target, web.url)).toContain('is private, and no rule names this host');
    expect(web.connections).toBe(0);
  },
);

test('a registry on a private address is open on its own port only', async () => {
  const [registry, other] = [await webServer(), await webServer()];
  const { curl, refusals } = await testGateway({ rules: '', registries: registriesAt([registry.url]) });

  expect(await curl(registry.url)).toBe('hello');
  await curl(other.url);

  expect(refusals).toEqual([expect.stringContaining(`'${other.authority}': its address 127.0.0.1 is private`)]);
  expect(other.connections).toBe(0);
});

test("host.box.internal is the machine's loopback, and needs a permit", async () => {
  const web = await webServer(undefined, { host: 'host.box.internal', secure: false });
  const [closed, open] = [await testGateway(), await testGateway({ rules: permitHost('host.box.internal') })];

  expect(await closed.curl(web.url)).toContain('[default-deny]');
  expect(await open.curl(web.url)).toBe('hello');
  expect(open.lookups).toEqual([]);
});

test('a name with no address is a 502 and no refusal', async () => {
  const lookup = () => Promise.reject(Object.assign(new Error('no such name'), { code: 'ENOTFOUND' }));
  const { curl, refusals } = await testGateway({ lookup });

  const output = await curl('-i', 'http://api.test/');

  expect(output).toMatch(/^HTTP\/1.1 502 .*The gateway could not reach the server: ENOTFOUND/s);
  expect(output).not.toContain('x-strands-box-egress');
  expect(refusals).toEqual([]);
});

test('every range that is not public counts as private, also when IPv6 wraps it', () => {
  const inside = ['0.0.0.0', '10.1.2.3', '100.64.0.1', '172.16.0.1', '192.168.1.1', '::', '::1', 'fd12::1', 'fe80::1'];
  const wrapped = ['::ffff:10.0.0.1', '64:ff9b::a00:1', '2002:a00:1::'];
  const outside = ['172.32.0.1', '2600::1', '64:ff9b::ac20:1'];

  expect([...inside, ...wrapped, ...outside].filter(isPrivate)).toEqual([...inside, ...wrapped]);
});
