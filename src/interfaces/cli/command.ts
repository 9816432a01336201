import { Command, Option } from 'commander';
import { withoutWrites } from '../../core/read-only.js';
import type { HindsightOptions } from '../../instance/settings.js';
import type { Operation } from '../operations/operation.js';
import { configWith } from './category.js';
import { names } from './flags.js';
import { loadConfig } from './modules.js';
import { type Access, type Session, withStore } from './open.js';
import { operationOptions } from './operation-command.js';
import type { Terminal } from './terminal.js';

type CommandAction<F> = (session: Session<F>, argument: string) => Promise<void>;

/** Commander's command, with the flags that several of ours share and the ways in which they open a store. */
export class Cli extends Command {
  constructor(
    readonly terminal: Terminal,
    name?: string,
  ) {
    super(name);
  }

  override createCommand(name?: string): Cli {
    return new Cli(this.terminal, name);
  }

  /** Adds a command, with the flags that all have. */
  define(usage: string, description: string): Cli {
    const store =
      "a file, firestore://PROJECT or postgres://… (default: the config's, HINDSIGHT_STORE, .hindsight/hindsight.db)";
    return this.command(usage)
      .description(description)
      .option('--config <file>', "a module that exports createHindsight's options (default: hindsight.config.*)")
      .option('--json', 'print the result as one JSON document')
      .option('--store <store>', store)
      .option('--tenant <id>', 'the tenant (default: "default"; the dashboard shows every tenant)');
  }

  /** Adds a command with a flag for each of an operation's arguments. */
  defineOperation(operation: Operation): Cli {
    const command = this.define(operation.name, operation.description).needsCategory();
    for (const option of operationOptions(operation)) command.addOption(option);
    return command;
  }

  example(line: string): this {
    return this.addHelpText('after', `Example: genkitx-hindsight ${line}`);
  }

  /** A flag that cannot be given together with the others. */
  exclusiveOption(flag: string, description: string, ...others: string[]): this {
    return this.addOption(new Option(flag, description).conflicts(others));
  }

  needsCategory(): this {
    return this.requiredOption('--category <name>', 'the category');
  }

  personOptions(): this {
    const byUser = this.exclusiveOption('--user <id>', 'the person, by userId', 'subject');
    return byUser.option('--subject <id>', 'the person, by subjectId');
  }

  authorOption(): this {
    const login = process.env.USER || process.env.USERNAME;
    return this.addOption(new Option('--by <name>', 'who is recorded as doing it').default(login, 'your login name'));
  }

  /** The flags that override a category's settings. */
  settingOptions(): this {
    return this.option('--adverse <labels>', 'the bad outcomes (a,b,c)', names)
      .option('--good <labels>', "the good outcomes, besides the category's", names)
      .option('--open <labels>', "the labels that are no ending yet, besides the category's", names)
      .option('--allow-facts <names>', 'facts to keep though they look protected, or too good to be true', names)
      .option('--links <names>', "the facts that name a thing with a history (a,b,c; default: the config's)", names)
      .option('--amount-fact <name>', "the fact that has the amount (default: the config's)");
  }

  openStoreWith<F>(config: HindsightOptions, access: Access, work: CommandAction<F>): Promise<void> {
    return withStore<F>(this.terminal, this.opts(), config, access, (session) => work(session, this.processedArgs[0]));
  }

  async openStore<F>(access: Access, work: CommandAction<F>): Promise<void> {
    await this.openStoreWith(await loadConfig(this.opts().config), access, work);
  }

  /** Makes `work` the command's action. */
  onStore<F = object>(access: Access, work: CommandAction<F>): this {
    return this.action(() => this.openStore(access, work));
  }

  /** Like `onStore`, for one category with the flags applied to its settings. It stores no version of the estimate. */
  onCategory<F = object>(work: CommandAction<F>): this {
    return this.settingOptions().action(async (): Promise<void> => {
      const config = configWith(await loadConfig(this.opts().config), this.opts());
      await this.openStoreWith<F>(config, 'read', (...given) => withoutWrites(() => work(...given)));
    });
  }
}
