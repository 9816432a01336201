/** Each command and each of its flags, as a command line's own help lists them. */
export async function commandsOf(help: (...args: string[]) => Promise<string>): Promise<string[]> {
  const [, listed] = (await help('--help')).split('Commands:');
  const commands = [...listed.matchAll(/^ {2}(?!help)([a-z]+)/gm)].map(([, name]) => name);
  const lines = [];
  for (const command of commands) {
    const flags = (await help(command, '--help')).matchAll(/^ {2}(?:-\w, )?(--[\w-]+)( <)?/gm);
    lines.push(
      `command ${command}`,
      ...[...flags].map(([, flag, value]) => `command ${command} ${flag}${value ? ' VALUE' : ''}`),
    );
  }
  return lines;
}
