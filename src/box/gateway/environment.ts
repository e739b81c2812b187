/** On the box's loopback: below the ephemeral range, and no common server's choice. */
export const PROXY_PORT = 31_128;

const PROXY = ['HTTP_PROXY', 'HTTPS_PROXY', 'http_proxy', 'https_proxy', 'YARN_HTTP_PROXY', 'YARN_HTTPS_PROXY'];
const NO_PROXY = ['NO_PROXY', 'no_proxy'];

/** Each toolchain has a variable of its own for the authorities that it trusts. */
const TRUST = [
  'SSL_CERT_FILE',
  'NODE_EXTRA_CA_CERTS',
  'AWS_CA_BUNDLE',
  'REQUESTS_CA_BUNDLE',
  'CURL_CA_BUNDLE',
  'GIT_SSL_CAINFO',
  'PIP_CERT',
  'CARGO_HTTP_CAINFO',
  'CODEX_CA_CERTIFICATE',
  'DENO_CERT',
];

/** The variables that send a box's programs through the gateway. */
export function gatewayVariables(port: number, caFile: string): Record<string, string> {
  const all = (names: string[], value: string) => Object.fromEntries(names.map((name) => [name, value]));
  return {
    ...all(PROXY, `http://127.0.0.1:${port}`),
    ...all(NO_PROXY, '127.0.0.1,localhost'),
    ...all(TRUST, caFile),
    NODE_USE_ENV_PROXY: '1',
  };
}

export function isGatewayVariable(name: string): boolean {
  return Object.hasOwn(gatewayVariables(0, ''), name);
}
