import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { getCACertificates, setDefaultCACertificates } from 'node:tls';
import type { Environment } from '../environment.ts';

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

/**
 * Node reads only `NODE_EXTRA_CA_CERTS`, and git may read neither that nor `SSL_CERT_FILE`. This has both trust both,
 * and gives the variable that tells git so.
 */
export function trustExtraAuthorities(host: Environment): { GIT_SSL_CAINFO?: string } {
  const extra = [host.NODE_EXTRA_CA_CERTS, host.SSL_CERT_FILE].flatMap(certificatesIn);
  if (extra.length === 0) return {};
  if (host.SSL_CERT_FILE) setDefaultCACertificates([...getCACertificates(), ...extra]);

  // git's variable replaces the authorities that it trusts, so the file holds those too.
  const usual = host.GIT_SSL_CAINFO
    ? certificatesIn(host.GIT_SSL_CAINFO)
    : [...getCACertificates('bundled'), ...getCACertificates('system')];
  const folder = mkdtempSync(join(tmpdir(), 'strands-ca-'));
  process.once('exit', () => rmSync(folder, { recursive: true, force: true }));
  const file = join(folder, 'ca.pem');
  writeFileSync(file, [...new Set([...usual, ...extra].map((pem) => `${pem.trim()}\n`))].join(''));
  return { GIT_SSL_CAINFO: file };
}

/** As for Node, a file that cannot be read adds nothing. A connection that needed it then names the variable. */
function certificatesIn(file: string | undefined): string[] {
  try {
    return (file && readFileSync(file, 'utf8').match(CERTIFICATE)) || [];
  } catch {
    return [];
  }
}
