import { BlockList, isIP } from "node:net";

import { invalidSetting } from "./errors.js";

const loopback = new BlockList();
loopback.addSubnet("127.0.0.0", 8);
loopback.addAddress("::1", "ipv6");

export interface Address {
  scheme: string | undefined;
  hostPort: string;
  isLoopback: boolean;
}

export function parseAddress(addr: string): Address {
  const [, scheme, host, port] = /^(?:(https?):\/\/)?(\[[\da-fA-F:.]+\]|[\w.-]+)(?::(\d+))?\/?$/.exec(addr) ?? [];
  if (host === undefined || (port === undefined && scheme !== "https") || !URL.canParse(`http://${host}:${port ?? ""}`)) {
    // It is not quoted, since it may be a token in the wrong place.
    throw invalidSetting("the server's address is not host:port or https://host:port");
  }
  const ip = host.replace(/^\[|\]$/g, "");
  const isLoopback = host.toLowerCase() === "localhost" || (isIP(ip) !== 0 && loopback.check(ip, isIP(ip) === 6 ? "ipv6" : "ipv4"));
  return { scheme, hostPort: `${host}:${port ?? "443"}`, isLoopback };
}

/** Returns the server's URL. It uses TLS unless the server is on loopback, or plaintext is allowed. */
export function serverUrl(addr: string, tls: boolean, plaintext: boolean): string {
  const { scheme, hostPort, isLoopback } = parseAddress(addr);
  const wantsTls = tls || scheme === "https";
  if (wantsTls && (scheme === "http" || plaintext)) throw invalidSetting(`both TLS and plaintext are asked for ${addr}`);
  if (plaintext || (isLoopback && !wantsTls)) return `http://${hostPort}`;
  if (scheme === "http") throw invalidSetting(`${addr} is off loopback, where plaintext must be allowed explicitly`);
  return `https://${hostPort}`;
}
