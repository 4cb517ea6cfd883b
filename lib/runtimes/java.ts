import { firstLine, firstPresent, hostsOf, minimumJudge, toolVersion, versionJudge } from './common.ts';
import { GRADLE_FILES } from './gradle-files.ts';
import { javaSettings } from './java-settings.ts';
import { mavenRegistries, mavenSources } from './maven-settings.ts';
import type { HostRegistries, ReadFile, Runtime, RuntimeFamily } from './types.ts';

const PUBLIC = [
  'repo.maven.apache.org',
  'repo1.maven.org',
  'plugins.gradle.org',
  'plugins-artifacts.gradle.org',
  'services.gradle.org',
];
const BUILD_FILES = ['pom.xml', ...GRADLE_FILES];
const VERSION_OUTPUT = /^\w+ (\d[\d.]*)/;

/** Where Maven and Gradle files name the language level. `1.8` is read as 8. */
const LEVEL =
  /(?:<(?:maven\.compiler\.(?:release|source|target)|java\.version|release)>|JavaLanguageVersion\.of\(|jvmToolchain\(|JavaVersion\.VERSION_|sourceCompatibility ?= ?["']?) ?(?:1[._])?(\d+)/;

function hosts(registries: HostRegistries): string[] {
  return [...new Set([...hostsOf(mavenSources(registries).map(({ url }) => url)), ...PUBLIC])];
}

function runtime(version?: string): Runtime {
  const major = version ?? '21';
  return {
    name: `java${version ?? ''}`,
    family: 'java',
    version,
    hosts,
    settings: javaSettings,
    install: `install_toolchain java 'openjdk=${major} maven' 'openjdk${major}-jdk maven' java javac jar jshell keytool mvn`,
    check: { argv: ['java', '--version'], judge: versionJudge('Java', VERSION_OUTPUT, version) },
  };
}

function detect(read: ReadFile): Runtime | undefined {
  const pins = { '.java-version': firstLine(read('.java-version')), '.tool-versions': toolVersion(read, 'java') };
  const [pinFile, pin] = Object.entries(pins).find(([, value]) => value) ?? [];
  const file = pinFile ?? firstPresent(read, BUILD_FILES);
  if (!file) return undefined;
  const level = (pin ? /(?:^|-)(?:1\.)?(\d+)/.exec(pin) : LEVEL.exec(read(file) ?? ''))?.[1];
  // A JDK compiles for the levels before its own.
  const chosen = runtime(level && (Number(level) <= 17 ? '17' : '21'));
  return {
    ...chosen,
    name: `java${level ?? ''}`,
    check: { ...chosen.check, judge: minimumJudge('Java', VERSION_OUTPUT, level) },
    detectedFrom: file,
  };
}

export const java: RuntimeFamily = {
  names: ['java', 'java17', 'java21'],
  runtime,
  detect,
  registries: mavenRegistries,
};
