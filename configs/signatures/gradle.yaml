format: 1
description: Building an Android or Flutter app
signatures:
  duplicate-classes:
    text:
      - Duplicate class org.tensorflow
      - Duplicate class com.google.ai.edge
      - Multiple dex files define
      - Program type already present
      - ' is defined multiple times'
      - ' found in modules '
      - 'ZipException: duplicate entry:'
    pattern: ^(?!.*(?:error\[E\d))
    cause: Two dependencies hold the same classes, as org.tensorflow's and LiteRT's packages do.
    fix: Keep one family, and exclude the other where a library brings it in.
  shared-namespace:
    text: ["Namespace 'org.tensorflow.lite", "Namespace 'com.google.ai.edge"]
    cause: Several TFLite archives share one namespace, which newer Android Gradle plugins refuse.
    fix: Keep one of the archives that the log names, take a release in which their namespaces differ, or set android.uniquePackageNames=false in gradle.properties.
  duplicate-native-library:
    text: ["files found with path 'lib/", "More than one file was found with OS independent path 'lib/"]
    cause: Two dependencies ship a native library of one name.
    fix: Remove one of them. pickFirst is safe only if both are the same version.
  gradle-artifact:
    text:
      - 'Could not find org.tensorflow:'
      - 'Could not resolve org.tensorflow:'
      - 'Failed to resolve: org.tensorflow:'
      - Could not find com.google.ai.edge
      - Could not find tensorflow-lite
      - Could not download tensorflow-lite
      - 'Failed to resolve: tensorflow-lite'
      - Could not find any matches for org.tensorflow
      - Could not resolve com.google.ai.edge
      - Could not find any version that matches org.tensorflow
      - Could not determine artifacts for org.tensorflow
      - Failed to list versions for org.tensorflow
      - 'Failed to resolve: com.google.ai.edge'
      - Could not find com.google.android.gms:play-services-tflite
      - Could not download litert
    cause: None of the project's repositories supplies that version of the TFLite package, or the one that has it cannot be reached.
    fix: Name a released version, not a nightly or `+`, and list mavenCentral() and google() in place of jcenter().
  gradle-version:
    text:
      - Could not find method compile()
      - 'No signature of method: build_'
      - DependencySubstitutions$Substitution
      - Configuration with name 'compile' not found
      - Namespace not specified
      - Minimum supported Gradle version
      - Could not find method jcenter()
      - Setting the namespace via the package attribute
      - supports only Kotlin Gradle plugin version
      - Could not get unknown property
      - compiled with an incompatible version of Kotlin
      - requires a newer version of the Kotlin Gradle plugin
      - Could not find method implementation()
      - Could not find method google()
      - Could not set unknown property
      - Cannot use @TaskAction annotation on method
      - is not a valid parameter to an action method
      - Plugin with id 'maven' not found
      - Could not find method android()
      - Gradle DSL method not found
      - is using an incompatible version (AGP
      - The current Gradle version
      - Could not find method testCompile()
      - Could not find method leftShift()
      - requires Android Gradle plugin
      - Your project's Gradle version is incompatible
      - Could not find method aaptOptions()
      - Could not find method androidResources()
      - imperatively using the apply script method, which is not possible
      - '''org.gradle.api.artifacts.Dependency org.gradle'
      - Unable to find method 'org.gradle
      - Unable to load class 'org.gradle
      - Incorrect package="
      - Could not find method lintOptions()
      - Could not find method classpath()
      - Querying the mapped value of
    cause: A build file or a plugin uses something that this Gradle or its Android plugin lacks, usually because it was written for another version.
    fix: 'Upgrade the plugin that is named, or fix its build.gradle: `implementation` for `compile`, and a namespace.'
  gradle-java:
    text:
      - which is incompatible with Java
      - Unsupported class file major version
      - Android Gradle plugin requires Java
      - Inconsistent JVM-target compatibility
      - Could not initialize class org.codehaus.groovy
      - Invoke-customs are only supported
      - interface methods are only supported starting with
      - class file has wrong version
      - Could not determine java version
      - 'invalid source release: '
      - does not export com.sun.tools
      - module java.base does not "opens
      - Could not find tools.jar
      - Unknown Kotlin JVM target
      - JdkImageTransform
      - 'invalid target release:'
      - has been compiled by a more recent version of the Java Runtime
      - jvm target compatibility should be set to the same Java version
      - Inconsistent JVM Target Compatibility
      - javax/xml/bind/
      - Cannot inline bytecode built with JVM target
    cause: Gradle, its plugins and the JDK have incompatible versions.
    fix: Run Gradle with a JDK that it supports, and give Java and Kotlin one JVM target.
  android-min-sdk:
    text:
      - 'cannot be smaller than version '
      - requires libraries and applications that depend on it to compile against
      - resource android:attr/lStar not found
      - The minCompileSdk (
      - INSTALL_FAILED_OLDER_SDK
      - to compile against version
      - resource android:attr/
      - requires a higher Android SDK version
      - Increase the minSdkVersion to
    pattern: ^(?!.*resource android:attr)|not found
    cause: A library needs a higher API level than the app's.
    fix: Raise minSdkVersion or compileSdkVersion to the level in the line.
  android-page-size:
    text:
      - not compatible with 16 KB devices
      - does not support 16 KB
      - not aligned at 16 KB
      - must support 16 KB
      - 16 KB page size alignment
      - not 16 KB aligned
    cause: TFLite's native library is aligned for 4 KB pages.
    fix: Move to LiteRT 1.4 or later, or link with -Wl,-z,max-page-size=16384.
  gradle-dependency:
    text:
      - 'Could not find '
      - 'Could not resolve '
      - 'Failed to resolve: '
    pattern: (?:Could not (?:find|resolve)|Failed to resolve:) ["']?(?P<package>\w+(?:\.[\w-]+)+:[\w.-]+)
    cause: None of the project's repositories supplies {package}.
    fix: Check its version, stray quotation marks and the network, and list mavenCentral() and google() in place of jcenter().
    general: true
  gradle-sdk:
    text:
      - SDK location not found
      - NDK not configured
      - No version of NDK matched
      - Failed to find target with hash string
      - Failed to find Build Tools revision
      - licences have not been accepted
      - did not have a source.properties file
      - No toolchains found in the NDK toolchains folder
      - NDK is not installed
      - Failed to install the following Android SDK packages
      - Installed Build Tools revision
      - was not found in SDK, PATH
      - No version of NDK
      - Failed to find Platform SDK with path
      - ABIs [armeabi] are not supported
      - which disagrees with android.ndkVersion
    cause: Gradle cannot find the Android SDK or NDK in the version that the project asks for.
    fix: Install it with sdkmanager, accept its licence, and set ANDROID_HOME and ndkVersion.
  gradle-cmake-outputs:
    text: produces multiple outputs
    cause: The Android Gradle plugin cannot take a CMake object library, such as XNNPACK's.
    fix: List only your own library under externalNativeBuild.cmake.targets, or build TFLite separately and import it.
  flutter-plugin-old:
    text:
      - PluginRegistry.Registrar
      - class Registrar
      - UnmodifiableUint8ListView
      - don't support null safety
      - deprecated version of the Android embedding
      - use of deprecated Android v1 embedding
      - abstract fun onRequestPermissionsResult
      - '''onRequestPermissionsResult'' overrides nothing'
      - must be 'base', 'final' or 'sealed'
      - can't be used as a mixin because
      - Unresolved reference 'Registrar'
      - 'Unresolved reference: Registrar'
      - can't be extended outside of its library because
      - does not support null safety
      - doesn't support null safety
    pattern: ^(?!\s*import )
    cause: The Flutter plugin uses something that this Flutter or Dart has removed.
    fix: Move to a current tflite_flutter; the plugins tflite and tflite_flutter_helper are no longer maintained.
  android-exported:
    text:
      - android:exported needs to be explicitly specified
      - required to specify an explicit value for `android:exported`
    cause: From Android 12 on, a component with an intent filter must say whether it is exported.
    fix: Add android:exported to it in the manifest.
  android-manifest:
    text:
      - 'Manifest merger failed : Attribute'
      - is also present at [
    cause: The app's manifest and a library's give one attribute different values.
    fix: Add tools:replace for that attribute, as the log suggests.
  androidx-off:
    text:
      - android.useAndroidX' property is not enabled
      - android.useAndroidX` property is not enabled
      - package android.support.
      - Failed to transform
      - Jetifier failed to transform
    pattern: useAndroidX|package android\.support\S* does not exist|Jetif
    cause: The project mixes AndroidX with the old support library, or Jetifier cannot rewrite a dependency.
    fix: Set android.useAndroidX=true and migrate the imports; turn Jetifier off once nothing needs it.
  android-dex-limit:
    text:
      - Cannot fit requested classes in a single dex file
      - method ID not in [0, 0xffff]
    cause: The app has more methods than one dex file holds.
    fix: Raise minSdkVersion to 21, or turn multiDexEnabled on.
  gradle-local-aar:
    text: Direct local .aar file dependencies are not supported
    cause: A library module cannot pack an .aar file that is stored next to it.
    fix: Publish the TFLite archive to a local Maven repository, or depend on it from the app.
  gradle-repositories:
    text:
      - Build was configured to prefer settings repositories over project repositories
      - Using insecure protocols with repositories
    cause: This Gradle refuses a repository because of where or how the build file declares it.
    fix: Declare it in settings.gradle, with an https address.
  gradle-plugin-missing:
    text:
      - was not found in any of the following sources
      - Plugin with id '
    pattern: 'Plugin (?:with id |\[id: )''(?P<plugin>[^'']+)''.* not found'
    cause: Gradle cannot find the plugin {plugin}.
    fix: Declare it with a version, and list its repository under pluginManagement.
    general: true
  flutter-web:
    text:
      - 'Not found: ''dart:ffi'''
      - library 'dart:ffi' is not available
      - 'Error: ''Pointer'' isn''t a type'
      - 'Method not found: ''Int32'''
      - Only JS interop members may be 'external'
    cause: The plugin calls TFLite through dart:ffi, which Flutter's web target does not have.
    fix: Build for a phone or a desktop, or import the plugin conditionally.
  kotlin-nullable:
    text:
      - calls are allowed on a nullable receiver
      - Smart cast to '
    pattern: nullable receiver|is impossible
    cause: Kotlin code uses a value that may be null, such as an interpreter that is made later.
    fix: Copy it to a local val and check that, or use `?.`.
  override-mismatch:
    text:
      - ''' overrides nothing'
      - does not override abstract method
      - does not implement abstract member
      - method does not override or implement a method
      - marked 'override', but does not override
      - marked 'override' but does not override
      - is missing implementations for these members
      - does not conform to protocol
    pattern: '^e: |\b[Ee]rror\b'
    cause: A class does not fit the interface that it implements, so the two are of different versions.
    fix: Use the versions that the code was written for, or update the plugin that the line names.
    general: true
