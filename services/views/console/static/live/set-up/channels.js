// The ways to reach a receiver, each with the few things that a person must give for it.

import { h } from "../../page/dom.js";
import { field } from "../forms.js";
import { secretInput } from "./connections.js";

const part = encodeURIComponent;
const text = (label, name, hint, value) => field(label, { name, required: true, autocapitalize: "none", value }, hint);
const secret = (label, name, hint) => field(label, { name, ...secretInput(false) }, hint);
const randomName = () =>
  [...crypto.getRandomValues(new Uint8Array(20))].map((byte) => (byte % 32).toString(32)).join("");

/** @type {Record<string, {title: string, fields(): Child, settings(values: any): object}>} */
export const CHANNELS = {
  ntfy: {
    title: "The ntfy app",
    fields: () => [
      text(
        "Topic",
        "topic",
        "Subscribe to it in the app now. Whoever knows it can read the messages.",
        `farm-${randomName()}`,
      ),
      text("Server", "server", null, "ntfy.sh"),
    ],
    settings: ({ server, topic }) => {
      const [, plain, host] = server.match(/^(?:(http:\/\/)|https:\/\/)?(.*?)\/*$/);
      return { apprise: `ntfy${plain ? "" : "s"}://${host}/${part(topic)}` };
    },
  },
  pushover: {
    title: "Pushover",
    fields: () => [secret("User key", "user"), secret("Application's API token", "key")],
    settings: ({ user, key }) => ({ apprise: `pover://${part(user)}@${part(key)}` }),
  },
  telegram: {
    title: "Telegram",
    fields: () => [secret("Bot's token", "key", "From @BotFather."), text("Chat's id", "chat")],
    settings: ({ key, chat }) => ({ apprise: `tgram://${part(key).replace("%3A", ":")}/${part(chat)}` }),
  },
  mail: {
    title: "Mail",
    fields: () => [
      field("To", { name: "to", type: "email", required: true }),
      field("From", { name: "from", type: "email", required: true }, "The account that sends it."),
      secret("Its password", "key"),
      text("Its mail server", "server", "Such as smtp.example.org. STARTTLS on port 587, unless you add :PORT."),
    ],
    settings: ({ server, from, key, to }) => ({
      apprise: `mailtos://${server}?user=${part(from)}&pass=${part(key)}&from=${part(from)}&to=${part(to)}`,
    }),
  },
  apprise: {
    title: "SMS and others, through Apprise",
    fields: () => {
      const guide = h(
        "a",
        { href: "https://github.com/caronc/apprise", target: "_blank", rel: "noreferrer" },
        "Apprise",
      );
      return secret("Apprise address", "key", [guide, " gives the form for each service."]);
    },
    settings: ({ key }) => ({ apprise: key }),
  },
  webhook: {
    title: "A webhook",
    fields: () => [text("Address", "address"), secret("Secret", "key", "Each message is signed with it.")],
    settings: ({ address, key }) => ({ webhook: address, secret: key }),
  },
  earthranger: {
    title: "EarthRanger",
    fields: () => [text("Site", "address", "Such as https://park.example.org."), secret("Its token", "key")],
    settings: ({ address, key }) => ({ earthranger: address, token: key }),
  },
};
