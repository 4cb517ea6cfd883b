import { createHash } from 'node:crypto';
import { FETCH_TASK, GRADLE_SCRIPT } from './gradle-files.ts';
import { mavenSettings } from './maven-settings.ts';
import type { Access, HostRegistries, ToolSettings } from './types.ts';

const STORE_PASSWORD = 'changeit';

function integer(value: number, bytes: number): Buffer {
  return Buffer.from(value.toString(16).padStart(bytes * 2, '0'), 'hex');
}

/** Java reads no PEM file, so this writes the JKS format, which every JDK opens, and without a password. */
function trustStore(pem: string): Buffer {
  const sized = (data: Buffer, bytes: number): Buffer[] => [integer(data.length, bytes), data];
  const certificates = Array.from(pem.matchAll(/-BEGIN CERTIFICATE-+([^-]+)/g), ([, body = '']) =>
    Buffer.from(body, 'base64'),
  );
  // Each entry: "trusted certificate", its alias, its date, its type and its bytes.
  const entries = certificates.flatMap((der, index) => [
    integer(2, 4),
    ...sized(Buffer.from(`ca-${index}`), 2),
    integer(0, 8),
    ...sized(Buffer.from('X.509'), 2),
    ...sized(der, 4),
  ]);
  const body = Buffer.concat([integer(0xfeedfeed, 4), integer(2, 4), integer(certificates.length, 4), ...entries]);
  const password = Buffer.from(STORE_PASSWORD, 'utf16le').swap16();
  return Buffer.concat([body, createHash('sha1').update(password).update('Mighty Aphrodite').update(body).digest()]);
}

/** The JVM ignores the usual proxy and CA variables, and Maven the JVM's proxy too. */
export function javaSettings(registries: HostRegistries, { proxy, certificates, folder }: Access): ToolSettings {
  const proxies = proxy
    ? ['http', 'https'].map((protocol) => ({ protocol, host: proxy.hostname, port: proxy.port }))
    : [];
  const options = [
    `-Djavax.net.ssl.trustStore=${folder}/cacerts.jks`,
    ...proxies.map(({ protocol, host, port }) => `-D${protocol}.proxyHost=${host} -D${protocol}.proxyPort=${port}`),
  ];
  const global = `--global-settings ${folder}/maven-settings.xml`;
  return {
    env: { JAVA_TOOL_OPTIONS: options.join(' '), MAVEN_ARGS: global },
    files: {
      'cacerts.jks': trustStore(certificates),
      'maven-settings.xml': mavenSettings(registries, proxies),
      // Maven before 3.9 does not read MAVEN_ARGS, but `mvn` is a shell script that runs this first.
      mavenrc: `set -- ${global} "$@"\n`,
      [GRADLE_SCRIPT]: FETCH_TASK,
    },
    places: { mavenrc: '/etc/mavenrc' },
  };
}
