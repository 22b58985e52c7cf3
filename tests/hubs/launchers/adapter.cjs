// Loaded before Zigbee2MQTT, in place of its radio's adapter. Each line of input is a device that joins or a
// frame from one. Frames for the devices are appended to sent.jsonl.
const {appendFileSync} = require("node:fs");
const {createInterface} = require("node:readline");
const {Zcl, Zdo} = require("zigbee-herdsman");
const {Adapter} = require("zigbee-herdsman/dist/adapter/adapter");

const models = new Map(); // by address
const shortOf = (address) => Number.parseInt(address.slice(-4), 16);

function received(address, clusterID, data) {
    const route = {endpoint: 1, destinationEndpoint: 1, groupID: 0, wasBroadcast: false, linkquality: 200};
    return {address: shortOf(address), clusterID, header: Zcl.Header.fromBuffer(data), data, ...route};
}

// What the firmware's Basic cluster tells the interview.
function basicAnswer(address, request) {
    const texts = {4: "Fieldcast", 5: models.get(address)};
    const records = request.payload.map(({attrId}) => {
        const text = texts[attrId];
        return [attrId & 0xff, attrId >> 8, ...(text ? [0, 0x42, text.length, ...Buffer.from(text)] : [0x86])];
    });
    return received(address, 0, Buffer.from([0x18, request.header.transactionSequenceNumber, 1, ...records.flat()]));
}

class StandIn extends Adapter {
    async start() {
        createInterface({input: process.stdin})
            .on("line", (line) => this.hear(JSON.parse(line)))
            .on("close", () => process.exit());
        return "resumed";
    }

    hear({address, model, cluster, zcl}) {
        if (!model) return this.emit("zclPayload", received(address, cluster, Buffer.from(zcl, "hex")));
        models.set(address, model);
        this.emit("deviceJoined", {ieeeAddr: address, networkAddress: shortOf(address)});
    }

    async sendZdo(address, short, cluster) {
        const answers = {
            [Zdo.ClusterId.NODE_DESCRIPTOR_REQUEST]: {logicalType: 2, manufacturerCode: 0x131b, serverMask: {}},
            [Zdo.ClusterId.ACTIVE_ENDPOINTS_REQUEST]: {endpointList: [1]},
            [Zdo.ClusterId.SIMPLE_DESCRIPTOR_REQUEST]: {profileId: 0x104, inClusterList: [0, 0xfc00], outClusterList: []},
        };
        return [Zdo.Status.SUCCESS, answers[cluster]];
    }

    async sendZclFrameToEndpoint(address, short, endpoint, frame) {
        if (frame.cluster.ID === 0) return basicAnswer(address, frame);
        appendFileSync("sent.jsonl", `${JSON.stringify([address, frame.cluster.ID, frame.toBuffer().toString("hex")])}\n`);
    }

    getCoordinatorIEEE = async () => "0x0000000000000001";
    getCoordinatorVersion = async () => ({type: "stand-in", meta: {}});
    getNetworkParameters = async () => ({panID: 0x1a62, extendedPanID: "0xdddddddddddddddd", channel: 11, nwkUpdateID: 0});
    supportsBackup = async () => false;
    permitJoin = async () => {};
    sendZclFrameToAll = async () => {};
    stop = async () => {};
}

Adapter.create = async (...settings) => new StandIn(...settings);
