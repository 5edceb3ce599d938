// The address under which others reach this service.

/** That of this page, without its last slash. */
export const ownAddress = () => new URL(".", location.href).href.slice(0, -1);

/** Whether no other machine can reach it. @param {string} address */
export const isLocal = (address) => /^(localhost|127\..*|\[::1\])$/.test(new URL(address).hostname);
