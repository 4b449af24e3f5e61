// Runs forge_runner's command line inside this Node.js process, called from JavaScript.
console.log('host version', process.versions.node);
process.exitCode = require('./forge_runner.node').run(...process.argv.slice(1));
