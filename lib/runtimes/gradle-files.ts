export const GRADLE_FILES = ['build.gradle', 'build.gradle.kts', 'settings.gradle', 'settings.gradle.kts'];

export const GRADLE_SCRIPT = 'fetch.gradle';

/** Gradle has no task that only downloads: `dependencies` fetches no jar. */
export const FETCH_TASK = `allprojects { project ->
  project.tasks.register('fetchDependencies') { task ->
    def classpaths = project.configurations.findAll { it.canBeResolved && it.name.endsWith('Classpath') }
    def jars = classpaths.collect { each ->
      each.incoming.artifactView { componentFilter { it instanceof ModuleComponentIdentifier } }.files
    }
    task.doLast { jars.each { it.files } }
  }
}
`;
