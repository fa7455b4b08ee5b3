import { join } from "node:path";
import type { ConnectionOptions as TlsOptions } from "node:tls";

import { parseAddress, serverUrl } from "./address.js";
import { findDataDir, latestLoginAddress, readLogin, readValue, requireValue } from "./datadir.js";
import { invalidSetting } from "./errors.js";

const defaultAddr = "127.0.0.1:7420";

/** Returns the token for a call. It is asked on every call, so it should keep what is costly to get. */
export type TokenSource = () => string | Promise<string>;

/** How to reach the server. What is left out is found as the command line finds it. */
export interface ConnectionOptions {
  /** "host:port" or "https://host:port". By default $CHARTER_ADDR, else the local server, else that of your login. */
  addr?: string;
  /** By default $CHARTER_TOKEN, else your login, else the local server's orchestrator.token. */
  token?: string | TokenSource;
  /** A file to read the token from on every call, such as a projected service account token. */
  tokenFile?: string;
  /** The local server's data folder. By default $CHARTER_DATA_DIR, $XDG_DATA_HOME/charter or ~/.local/share/charter. */
  dataDir?: string;
  /** Use TLS, and trust the certificates in this PEM file. Where TLS is used anyway, the default is $CHARTER_CA_FILE. */
  caFile?: string;
  /** Use TLS on loopback too, with these options if any. */
  tls?: boolean | TlsOptions;
  /** Allow a connection without TLS off loopback, where others can read the token. */
  plaintext?: boolean;
}

export interface Connection {
  url: string;
  tls: TlsOptions;
  token: TokenSource;
}

type Found = ConnectionOptions & { addr: string; token: TokenSource };

/** Takes the options first, then the environment, then a login, then the local server's files. It connects to nothing. */
export function resolveConnection(options: ConnectionOptions): Connection {
  const addr = options.addr || process.env.CHARTER_ADDR?.trim();
  const token = givenToken(options);
  const found = addr && token ? { ...options, addr, token } : fillFromDataDir(options, addr, token);

  const url = serverUrl(found.addr, Boolean(found.tls) || Boolean(found.caFile), found.plaintext ?? false);
  const tls = typeof found.tls === "object" ? { ...found.tls } : {};
  // The variable says whom to trust; unlike the option, it does not turn TLS on.
  const caFile = found.caFile || (url.startsWith("https:") && !tls.ca ? process.env.CHARTER_CA_FILE : undefined);
  if (caFile) {
    tls.ca = requireValue(caFile, "the CA file");
    if (!tls.ca.includes("-----BEGIN CERTIFICATE-----")) throw invalidSetting(`the CA file ${caFile} holds no PEM certificate`);
  }
  return { url, tls, token: async () => checkToken(await found.token()) };
}

function givenToken({ token, tokenFile }: ConnectionOptions): TokenSource | undefined {
  if (token !== undefined && tokenFile !== undefined) throw invalidSetting("give token or tokenFile, not both");
  if (typeof token === "function") return token;
  if (tokenFile !== undefined) {
    const read = () => requireValue(tokenFile, "the token file");
    checkToken(read());
    return read;
  }
  // An empty option is refused, since falling back would act as somebody else.
  const fixed = token ?? (process.env.CHARTER_TOKEN?.trim() || undefined);
  return fixed === undefined ? undefined : constant(fixed);
}

function fillFromDataDir(options: ConnectionOptions, givenAddr: string | undefined, token: TokenSource | undefined): Found {
  const dir = findDataDir(options.dataDir);
  const localAddr = readValue(join(dir, "addr"));
  const wantsTls = Boolean(options.tls) || Boolean(options.caFile);
  // Without the prefix, the server's operator chose plaintext, on loopback or off it.
  const localPlaintext = !givenAddr && localAddr !== undefined && !wantsTls && !localAddr.startsWith("https://");
  const plaintext = options.plaintext === true || localPlaintext;
  if (token) return { ...options, addr: localAddr ?? defaultAddr, token, plaintext };

  const addr = givenAddr || (localAddr ?? latestLoginAddress(dir) ?? defaultAddr);
  const login = readLogin(dir, addr);
  if (login) {
    // A program that runs for long outlasts a new login.
    const found = { ...options, addr, token: () => (readLogin(dir, addr) ?? login).token, plaintext };
    if (wantsTls || options.plaintext === true) return found;
    const tls = login.tls === true || login.addr?.startsWith("https://") === true;
    return { ...found, tls, caFile: login.ca_file, plaintext: login.plaintext === true || (plaintext && !tls && !login.ca_file) };
  }
  if (addr !== localAddr && !parseAddress(addr).isLoopback) {
    throw invalidSetting(
      `no token for ${addr}: run \`charter login\`, set CHARTER_TOKEN or give a token; the local server's tokens are not sent elsewhere`,
    );
  }
  const localToken = readValue(join(dir, "orchestrator.token"));
  if (localToken === undefined) {
    throw invalidSetting(`no orchestrator.token in ${dir}: start a server with \`charter serve\`, or set CHARTER_ADDR and CHARTER_TOKEN`);
  }
  return { ...options, addr, token: constant(localToken), plaintext };
}

function constant(token: string): TokenSource {
  checkToken(token);
  return () => token;
}

/** Node's own refusal of a header would quote the token. */
function checkToken(token: string): string {
  if (!token) throw invalidSetting("the token is empty");
  if (/[^!-~]/.test(token)) throw invalidSetting("the token holds a space or a character that no token has");
  return token;
}
