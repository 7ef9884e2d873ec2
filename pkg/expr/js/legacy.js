// The globals of the Function and Function Item nodes, which Code does not have.

const variables = belay.load('variables');

function install(mode, currentIndex) {
  // Function Item's file functions work on the current item; Function's take an item first.
  const onItem = (use) => (mode === 'function' ? use : (...args) => use(variables.input().at(currentIndex()), ...args));
  const getFiles = onItem((item) => item.binary);
  const setFiles = onItem((item, binary) => {
    item.binary = binary;
  });
  Object.assign(globalThis, {
    getWorkflowStaticData: belay.load('script').getStaticData,
    getNodeParameter: (name) => globalThis.$parameter[name],
    getBinaryData: getFiles,
    setBinaryData: setFiles,
    getBinaryDataAsync: async (...args) => getFiles(...args),
    setBinaryDataAsync: async (...args) => setFiles(...args),
  });
}

return { install };
