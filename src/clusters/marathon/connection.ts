import { HttpClient, hasStatus, type Reply, type RequestOptions } from "../../http/client.js";

export interface Access {
  /** DC/OS. Basic authentication is the user and password in a URL. */
  readonly token?: string | undefined;
  /** PEM certificates to trust in place of the system's. */
  readonly ca?: string | undefined;
  readonly timeoutMs?: number | undefined;
}

export function connect(name: string, url: string, { token, ca, timeoutMs }: Access): HttpClient {
  const headers = { Accept: "application/json", ...(token && { Authorization: `token=${token}` }) };
  return new HttpClient({ name, url, headers, timeoutMs, tls: { ca } });
}

/** A request whose refusal says which setting to mend. */
export async function send(
  http: HttpClient,
  setting: string,
  ...request: [method: string, path: string, options?: RequestOptions]
): Promise<Reply> {
  try {
    return await http.request(...request);
  } catch (error) {
    if (!hasStatus(error, 401)) throw error;
    throw new Error(
      `${http.label} refused our credentials: check the user and password in ${setting}, or cluster.token`,
    );
  }
}
